"""Train a network that plays with no search: PPO, with the judge's search as a teacher. It resumes.

This made the agent `no-search`; docs/no-search.md has the method. It wants a GPU and a dozen cores.
For example: python agents/examples/no_search.py --game klondike3 --seconds 900 --out runs/deep.safetensors
"""

import argparse
import json
import queue
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as logistic_loss

import dragon_env
from dragon_agents import DeepNetwork
from dragon_env.judge import Judge
from dragon_env.learning import POLICY_LAYOUT, Features, features, shortcut_values
from dragon_env.toolkit import (
    NETWORK,
    Identity,
    WeightsHeader,
    find_rules,
    rate_in_words,
    read_header,
    rules_digests,
    write_weights,
)

GAMMA, CLIP_RANGE = 0.998, 0.2
GREEDY_SHARE = 16  # one game in so many takes the likeliest move, to show the agent's own win rate
WARM_UP = 200  # updates
NOT_STORED = ("settings", "out", "device", "threads", "teachers", "save_every")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--settings", type=Path, help="a JSON file of these options; flags win")
    add("--game", default="klondike3")
    add("--out", type=Path, required=True, help="a weights file; if it exists, its run goes on")
    add("--seconds", type=float, default=900, help="of training, over which the learning rate falls to 0")
    add("--seed", type=int, default=0)
    add("--width", type=int, default=64)
    add("--depth", type=int, default=6)
    add("--shortcuts", type=int, default=12, help="of a position: a GPU wants fixed shapes. Give dragon 48")
    add("--envs", type=int, default=8192, help="games at once; each step of them brings one update")
    add("--rollout-steps", type=int, default=16)
    add("--batch-size", type=int, default=4096, help="steps for PPO in an update")
    add("--lesson-size", type=int, default=2048, help="positions that the teacher valued, in an update")
    add("--memory", type=int, default=4_000_000, help="the most such positions that are kept")
    add("--learning-rate", type=float, default=1e-3)
    add("--gae-lambda", type=float, default=0.75)
    add("--entropy", type=float, nargs=2, default=(0.004, 0.001), help="its weight, at first and at last")
    add("--teaching", type=float, nargs=2, default=(1.0, 0.2), help="the same for the teacher's loss")
    add("--softness", type=float, default=0.08, help="regrets well above this all count alike")
    add("--nodes", type=int, default=100, help="of the teacher's search after each shortcut")
    add("--haste", type=float, default=0.1, help="what the teacher takes off for a shortcut, in log odds")
    add("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    add("--threads", type=int, default=8, help="that step the games")
    add("--teachers", type=int, default=10, help="threads that search")
    add("--save-every", type=float, default=20, help="seconds")
    if path := (args := parser.parse_args()).settings:
        if unknown := (given := json.loads(path.read_bytes())).keys() - vars(args).keys():
            parser.error(f"{path} has the unknown setting {min(unknown)}")
        parser.set_defaults(**given)
    return parser.parse_args()


def store(like: Features, size: int, shortcuts: int, **where: Any) -> Features:
    """Tensors for the features of so many positions. Training ignores any further shortcuts."""
    fields = []
    for name, array in like._asdict().items():
        shape = (shortcuts, *array.shape[2:]) if name.startswith(("move", "action")) else array.shape[1:]
        fields.append(torch.zeros(size, *shape, dtype=torch.from_numpy(array).dtype, **where))
    return Features(*fields)


def fill(target: Features, rows: slice, source: Features) -> None:
    target.actions.numpy()[rows] = -1
    for tensor, array in zip(target, source, strict=True):
        columns = min(tensor.shape[1], array.shape[1])
        tensor.numpy()[rows, :columns] = array[:, :columns]


def copy(targets: Iterable[Tensor], rows: slice, sources: Iterable[Tensor]) -> None:
    for target, source in zip(targets, sources, strict=True):
        target[rows].copy_(source, non_blocking=True)


class Games:
    """Training deals, shared out among threads, which write what the network reads to `features`."""

    def __init__(self, args: argparse.Namespace, rng: np.random.Generator) -> None:
        self.game, size = args.game, args.envs
        self.parts = [
            slice(size * at // args.threads, size * (at + 1) // args.threads) for at in range(args.threads)
        ]
        keywords = {"observation": "compact", "mask": "useful", "repeats": "mask", "reward": "win"}
        keywords |= {"shortcuts": True, "autoreset_mode": "SameStep"}  # type: ignore[dict-item]
        env_id = find_rules(self.game).env_id
        self.envs = [gym.make_vec(env_id, rows.stop - rows.start, **keywords) for rows in self.parts]  # type: ignore[arg-type]
        self.seen: list[tuple[np.ndarray, np.ndarray]] = []
        for envs in self.envs:
            observations, infos = envs.reset(seed=int(rng.integers(1 << 62)))
            self.seen.append((observations, infos["action_mask"]))
        self.like = features(self.game, *self.seen[0])
        self.features = store(self.like, size, args.shortcuts, pin_memory=args.device != "cpu")
        for rows, seen in zip(self.parts, self.seen, strict=True):
            fill(self.features, rows, features(self.game, *seen))
        self.rewards, self.ended = np.zeros(size, np.float32), np.zeros(size, np.bool_)
        self.threads = ThreadPoolExecutor(args.threads)

    def _step(self, part: int, actions: np.ndarray) -> int:
        rows, masks = self.parts[part], self.seen[part][1]
        actions = actions[rows].astype(np.int64)
        actions[actions < 0] = masks[actions < 0].argmax(1)  # a deal with no shortcut is given up
        observations, self.rewards[rows], over, cut_off, infos = self.envs[part].step(actions)
        self.ended[rows], self.seen[part] = over | cut_off, (observations, infos["action_mask"])
        fill(self.features, rows, features(self.game, *self.seen[part]))
        moves = infos["steps"]
        if "final_info" in infos:
            moves = np.where(infos["_final_info"], infos["final_info"]["steps"], moves)
        return int(moves.sum())

    def start_step(self, actions: np.ndarray) -> list[Future[int]]:
        """Each thread gives the single moves that it made."""
        return [self.threads.submit(self._step, part, actions) for part in range(len(self.parts))]


class Teacher:
    """Threads in which the judge values each shortcut of positions that the pupil has met."""

    def __init__(self, args: argparse.Namespace, like: Features, rng: np.random.Generator) -> None:
        self.args, self.judge, self.rng = args, Judge.load(args.game), rng
        self.features = store(like, args.memory, args.shortcuts, device=args.device)
        self.values = torch.zeros(args.memory, args.shortcuts, device=args.device)
        self.kept, self.count = torch.zeros((), device=args.device), 0
        self.threads, self.jobs = ThreadPoolExecutor(args.teachers), 0
        self.done: queue.SimpleQueue[Future[tuple[Features, Tensor, int]]] = queue.SimpleQueue()

    def _value(self, observations: np.ndarray, masks: np.ndarray) -> tuple[Features, Tensor, int]:
        values, moves = shortcut_values(self.judge, observations, masks, self.args.nodes, self.args.haste)
        found = features(self.args.game, observations, masks)
        fill(lesson := store(found, len(masks), self.args.shortcuts), slice(None), found)
        values = np.take_along_axis(values, lesson.actions.numpy().astype(np.int64), 1)
        return lesson, torch.from_numpy(np.nan_to_num(values)), moves

    def ask(self, games: Games, chances: np.ndarray) -> None:
        """Keep the threads busy, mostly with positions whose outcome is still open."""
        while self.jobs < self.args.teachers + 4:
            part = self.rng.integers(len(games.parts))
            (observations, masks), rows = games.seen[part], games.parts[part]
            stakes = (chances[rows] * (1 - chances[rows]) + 0.02) * (
                games.features.actions.numpy()[rows, 1] >= 0
            )
            chosen = np.argsort(-stakes / self.rng.exponential(size=len(stakes)))[: len(stakes) // 4 + 1]
            chosen = chosen[stakes[chosen] > 0]
            self.threads.submit(self._value, observations[chosen], masks[chosen]).add_done_callback(
                self.done.put
            )
            self.jobs += 1

    def collect(self, everything: bool = False) -> Counter[str]:
        """Keep what has been valued, in place of the oldest."""
        counts: Counter[str] = Counter()
        while self.jobs and (everything or not self.count or not self.done.empty()):
            lesson, values, moves = self.done.get().result()
            first = self.count % len(self.values)
            size = min(len(values), len(self.values) - first)
            parts = (one[:size] for one in (*lesson, values))
            copy((*self.features, self.values), slice(first, first + size), parts)
            self.count, self.jobs = self.count + size, self.jobs - 1
            self.kept.fill_(min(self.count, len(self.values)))
            counts.update(valued=len(values), teacher_moves=moves)
        return counts


class Muon:
    """As `torch.optim.Muon`, but matrices of one shape go together, and a CUDA graph can vary the rate."""

    def __init__(self, matrices: list[Tensor], rate: Tensor) -> None:
        shapes = dict.fromkeys(one.shape for one in matrices)
        self.groups, self.rate = [[one for one in matrices if one.shape == shape] for shape in shapes], rate
        self.means = [torch.zeros_like(torch.stack(group)) for group in self.groups]

    @torch.no_grad()
    def step(self, momentum: float = 0.95, decay: float = 0.05) -> None:
        for group, mean in zip(self.groups, self.means, strict=True):
            gradient = torch.stack([one.grad for one in group])  # type: ignore[misc]
            change = gradient.lerp(mean.lerp_(gradient, 1 - momentum), momentum)
            change = change / change.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
            is_tall = change.shape[1] > change.shape[2]
            change = (change.mT if is_tall else change).to(torch.bfloat16 if mean.is_cuda else mean.dtype)
            for _ in range(5):  # Newton-Schulz steps, which bring the singular values near 1
                square = change @ change.mT
                polynomial = square.baddbmm(square, square, beta=-4.775, alpha=2.0315)
                change = change.baddbmm(polynomial, change, beta=3.4445)
            change = (change.mT if is_tall else change).float() * (0.2 * change.shape[2] ** 0.5)
            torch._foreach_sub_(group, list((torch.stack(group) * decay + change) * self.rate))


def as_graph(work: Callable[[], None], device: str) -> Callable[[], None]:
    """On a GPU, record the kernels of the third call, and from then on launch them all at once."""
    if device == "cpu":
        return work
    graph, calls = torch.cuda.CUDAGraph(), 0

    def run() -> None:
        nonlocal calls
        if (calls := calls + 1) == 3:
            with torch.cuda.graph(
                graph, stream=torch.cuda.current_stream(), capture_error_mode="thread_local"
            ):
                work()
        work() if calls < 3 else graph.replay()

    return run


class Pupil:
    """The network, with all that it reads and writes in tensors that stay where they are."""

    def __init__(
        self, args: argparse.Namespace, network: DeepNetwork, like: Features, teacher: Teacher
    ) -> None:
        self.args, self.network, self.teacher, device = args, network, teacher, args.device
        size = args.rollout_steps * args.envs
        self.now = store(like, args.envs, args.shortcuts, device=device)
        self.playing, self.played = (store(like, size, args.shortcuts, device=device) for _ in range(2))
        self.sampling = (torch.arange(args.envs, device=device) % GREEDY_SHARE > 0).float()
        self.choice = torch.zeros(4, args.envs, device=device)  # column, log chance, value and action
        self.choices = torch.zeros(args.rollout_steps, 4, args.envs, device=device)
        self.targets = torch.zeros(5, size, device=device)  # column, log chance, advantage, return and scale
        self.shares = torch.zeros(size, dtype=torch.float64, device=device)
        self.rate, self.adam_rate, self.entropy, self.teaching = (
            torch.zeros((), device=device) for _ in range(4)
        )
        self.measures = torch.zeros(4, device=device)
        matrices = {one.weight for one in network.modules() if isinstance(one, torch.nn.Linear)}
        self.muon = Muon([one for one in network.parameters() if one in matrices], self.rate)
        others, on_gpu = [one for one in network.parameters() if one not in matrices], device != "cpu"
        self.adam = torch.optim.Adam(
            others, self.adam_rate, (0.9, 0.99), 1e-10, fused=True, capturable=on_gpu
        )
        if on_gpu:
            for part in (network.embedding, *network.blocks, network.head):
                part.compile(dynamic=False)
        self.act, self.learn = as_graph(self._act, device), as_graph(self._learn, device)

    def _outputs(self, batch: Features) -> tuple[Tensor, Tensor, Tensor]:
        with torch.autocast("cuda", torch.bfloat16, self.args.device != "cpu", cache_enabled=False):
            logits, log_odds, guesses = self.network.heads(batch)
        return logits.masked_fill(batch.actions < 0, -1e4).log_softmax(1), log_odds, guesses

    @torch.no_grad()
    def _act(self) -> None:
        log_chances, log_odds, _ = self._outputs(self.now)
        noise = -(-torch.rand_like(log_chances).clamp(1e-9, 1 - 1e-7).log()).log() * self.sampling[:, None]
        column = (log_chances + noise).argmax(1, keepdim=True)
        chosen = column, log_chances.gather(1, column), log_odds.sigmoid(), self.now.actions.gather(1, column)
        self.choice.copy_(torch.stack([one.flatten().float() for one in chosen]))

    def end_rollout(self, rewards: Tensor, goes_on: Tensor) -> None:
        """Estimate its advantages, up to the value of the latest choice, and learn from it from now on."""
        columns, log_chances, values, _ = self.choices.unbind(1)
        discounts = GAMMA * goes_on
        advantages = rewards + discounts * torch.cat([values[1:], self.choice[2:3]]) - values
        for step in reversed(range(len(values) - 1)):
            advantages[step] += self.args.gae_lambda * discounts[step] * advantages[step + 1]
        # A step of small advantage teaches little, so it is drawn less often, and then counts for more.
        shares = (advantages.abs() / (advantages.abs().mean() + 1e-9)).clamp(0.25, 3) * self.sampling
        scales = shares.mean() / shares.clamp(min=0.25)
        returns = (values + advantages).clamp(0, 1)
        self.targets.copy_(torch.stack([columns, log_chances, advantages, returns, scales]).flatten(1))
        self.shares.copy_((shares.double() / shares.sum()).flatten().cumsum(0))
        copy(self.played, slice(None), self.playing)

    def _learn(self) -> None:
        args, teacher, size = self.args, self.teacher, self.args.batch_size
        draws = torch.rand(size + args.lesson_size, dtype=torch.float64, device=args.device)
        steps = torch.searchsorted(self.shares, draws[:size]).clamp(max=len(self.shares) - 1)
        lessons = (draws[size:] * teacher.kept).long()
        pairs = zip(self.played, teacher.features, strict=True)
        batch = Features(*(torch.cat([played[steps], valued[lessons]]) for played, valued in pairs))
        # The padding gets rows that differ, as a GPU is slow to add up one row's gradient.
        rows = batch.move_patterns
        spare = torch.arange(rows[0].numel(), dtype=rows.dtype, device=args.device).view_as(rows[0])
        batch = batch._replace(move_patterns=rows.where(batch.actions[..., None] >= 0, spare))
        log_chances, log_odds, guesses = self._outputs(batch)

        column, log_chance, advantage, target, scale = self.targets[:, steps]
        ratio = (log_chances[:size].gather(1, column.long()[:, None])[:, 0] - log_chance).clamp(max=1).exp()
        gain = torch.min(advantage * ratio, advantage * ratio.clamp(1 - CLIP_RANGE, 1 + CLIP_RANGE))
        entropy = -(log_chances.exp() * log_chances).sum(1)[:size]
        value_loss = logistic_loss(log_odds[:size], target, reduction="none")
        loss = (scale * (0.3 * value_loss - gain - self.entropy * entropy)).mean()

        offered, values, guesses = batch.actions[size:] >= 0, teacher.values[lessons], guesses[size:]
        regrets = ((values * offered).amax(1, keepdim=True) - values) * offered
        # The expected regret, softened so that a good move that has become unlikely still has a gradient.
        soft_regret = -args.softness * (log_chances[size:] - regrets / args.softness).logsumexp(1)
        shares = offered / offered.sum(1, keepdim=True).clamp(min=1)
        errors = guesses.sigmoid() - values
        errors = errors - (errors * shares).sum(1, keepdim=True)  # what tells the moves apart counts twice
        guess_loss = (shares * (0.1 * logistic_loss(guesses, values, reduction="none") + errors**2)).sum(1)
        loss = loss + self.teaching * (soft_regret + guess_loss).mean()

        self.network.zero_grad()
        loss.backward()
        self.muon.step()
        self.adam.step()
        regret = regrets.gather(1, log_chances[size:].argmax(1, keepdim=True))
        measures = scale * entropy, scale * value_loss, (ratio - 1).abs(), regret
        self.measures.lerp_(torch.stack([one.detach().mean() for one in measures]), 0.01)

    def schedule(self, done: float, updates: int) -> None:
        rate = self.args.learning_rate * min(updates / WARM_UP, 1) * (1 - done)
        self.rate.fill_(rate)
        self.adam_rate.fill_(3 * rate)
        for weight, (first, last) in ((self.entropy, self.args.entropy), (self.teaching, self.args.teaching)):
            weight.fill_(first + done * (last - first))


def save(
    path: Path, network: DeepNetwork, settings: dict[str, Any], counts: Counter[str], judge: Judge
) -> None:
    """In half precision. Its budget has the pupil's moves, the searches', and all that trained the judge."""
    tensors = {NETWORK + name: one.half() for name, one in network.state_dict().items()}
    if not all(one.isfinite().all() for one in tensors.values()):
        raise SystemExit("the weights have diverged: lower --learning-rate")
    taught, own = judge.identity, counts["moves"] + counts["teacher_moves"]
    moves = None if taught.training_moves is None else own + taught.training_moves
    games = taught.trained_on and sorted({*taught.trained_on, *rules_digests([judge.rules])})
    identity = Identity(
        trained=True, budget=moves, training_moves=moves, trained_on=games, per_seed=["counts"]
    )
    header = WeightsHeader(
        settings=settings | {"counts": dict(counts)},
        identity=identity.with_labels("teacher", "features").but(release=dragon_env.__version__),
        steps=counts["choices"],
        environment_steps=own,
        starting_moves=taught.training_moves,
        evaluations=[],
        layout=POLICY_LAYOUT,
    )
    write_weights(path, header, tensors, "torch")


def begin(args: argparse.Namespace) -> tuple[DeepNetwork, dict[str, Any], Counter[str]]:
    """A run that goes on has its weights and its counts, but a new optimizer and no valued positions."""
    args.game = find_rules(args.game).name
    settings = {name: value for name, value in vars(args).items() if name not in NOT_STORED}
    settings |= {"entropy": list(args.entropy), "teaching": list(args.teaching), "learner": "no-search"}
    settings["teacher"] = Judge.load(args.game).identity.weights_digest
    if not args.out.exists():
        args.out.parent.mkdir(parents=True, exist_ok=True)
        torch.manual_seed(args.seed)
        return DeepNetwork(args.game, args.width, args.depth), settings, Counter()
    network, stored = DeepNetwork.load(args.out), read_header(args.out).settings
    if others := [name for name in settings if name != "seconds" and settings[name] != stored.get(name)]:
        raise SystemExit(f"{args.out} holds a run whose {others[0]} is {stored.get(others[0])}")
    return network, settings, Counter(stored["counts"])


def report(counts: Counter[str], earlier: Counter[str], measures: list[float]) -> None:
    since = counts - earlier
    rates = (
        f"{1000 * since[name] / max(since['milliseconds'], 1):,.0f} {name}" for name in ("choices", "valued")
    )
    wins = rate_in_words(since["wins"], since["games"]) if since["games"] else "no game yet"
    means = zip(("entropy", "value loss", "policy change", "regret"), measures, strict=True)
    print(
        f"{counts['milliseconds'] / 1000:.0f} s, {' and '.join(rates)} a second: wins {wins};",
        ", ".join(f"{name} {mean:.4f}" for name, mean in means),
        flush=True,
    )


def main() -> None:
    args = parse_arguments()
    network, settings, counts = begin(args)
    torch.set_num_threads(1 if args.device != "cpu" else torch.get_num_threads())
    if args.device != "cpu":
        torch.cuda.set_device(torch.zeros(1, device=args.device).device)
        torch.cuda.set_stream(torch.cuda.Stream())  # the default one cannot be recorded
    rng = np.random.default_rng([args.seed, counts["choices"]])
    torch.manual_seed(int(rng.integers(1 << 62)))
    games = Games(args, rng)
    teacher = Teacher(args, games.like, rng)
    pupil = Pupil(args, network.to(args.device), games.like, teacher)
    rewards, goes_on = np.zeros((2, args.rollout_steps, args.envs), np.float32)
    steps, saved, then = 0, counts.copy(), time.perf_counter()
    while (done := counts["milliseconds"] / 1000 / args.seconds) < 1:
        step, updates = steps % args.rollout_steps, steps - args.rollout_steps + 1
        copy(pupil.now, slice(None), games.features)
        pupil.act()
        if steps and not step:
            pupil.end_rollout(*(torch.tensor(one, device=args.device) for one in (rewards, goes_on)))
        copy(pupil.playing, slice(step * args.envs, (step + 1) * args.envs), pupil.now)
        pupil.choices[step] = pupil.choice
        _, _, chances, actions = pupil.choice.cpu().numpy()
        teacher.ask(games, chances)
        stepping = games.start_step(actions)
        if updates > 0:  # the GPU learns from the last rollout while the cores play this one
            counts += teacher.collect()
            pupil.schedule(done, updates)
            pupil.learn()
        moves = sum(one.result() for one in stepping)
        rewards[step], goes_on[step] = games.rewards, ~games.ended
        wins, ended = (int(one[::GREEDY_SHARE].sum()) for one in (games.rewards > 0, games.ended))
        counts.update(choices=args.envs, moves=moves, wins=wins, games=ended)
        steps, spent = steps + 1, int(1000 * (time.perf_counter() - then))
        counts["milliseconds"] += spent if updates > 3 else 0  # compiling does not count
        then += spent / 1000
        if counts["milliseconds"] - saved["milliseconds"] >= 1000 * args.save_every:
            save(args.out, network, settings, counts, teacher.judge)
            report(counts, saved, pupil.measures.tolist())
            saved = counts.copy()
    if steps:
        counts += teacher.collect(everything=True)
        save(args.out, network, settings, counts, teacher.judge)
        report(counts, saved, pupil.measures.tolist())
    print(f"{args.out} has trained for {counts['milliseconds'] / 1000:.0f} s")


if __name__ == "__main__":
    main()
