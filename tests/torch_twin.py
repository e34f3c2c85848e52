"""The compiled networks again, in plain torch and one position at a time."""

import torch


def trainable(arrays):
    return {name: torch.tensor(one, dtype=torch.float64, requires_grad=True) for name, one in arrays.items()}


def indices(array):
    return torch.tensor(array.astype(int))


def trunk(weights, patterns, links, table):
    """The log odds of a win, each card's row, and the table's. A link past the last card leads to zeros."""

    def hear(cards, round):
        padded = torch.cat([cards, cards.new_zeros(1, 32)])
        return (padded[indices(links).clamp(max=len(cards))] * weights["links"][round]).sum(1).relu()

    cards = weights["patterns"][indices(patterns)].sum(1)
    cards = cards + hear(cards, 0) @ weights["mixer"]
    heard = hear(cards, 1)
    table = heard.sum(0) / 16 @ weights["head"][0] + weights["patterns"][indices(table)].sum(0)
    log_odds = (table + (table.relu() @ weights["head"][1]).relu()) @ weights["out"][0]
    return log_odds, cards + heard, table.relu()


def judge(weights, inputs):
    """The log odds of each sample of `dragon_env.judge.inputs`."""
    values = []
    for owner, table in enumerate(inputs.tables):
        (rows,) = (inputs.owners == owner).nonzero()
        values.append(trunk(weights, inputs.patterns[rows], inputs.links[rows] - rows[0], table)[0])
    return torch.stack(values)


def policy(weights, sketch, moves):
    """The log odds of a win, and the log probability of each move."""
    count = sketch["cards"]
    log_odds, cards, table = trunk(
        weights, sketch["patterns"][:count], sketch["links"][:count], sketch["table"]
    )
    by_number = torch.cat([cards, cards.new_zeros(1, 32)])[indices(sketch["row"][:52]).clamp(max=count)]
    sums = (indices(moves["sets"])[..., None] >> torch.arange(52) & 1).double() @ by_number
    first = torch.einsum("msi,sio->mo", sums, weights["move_sets"]) + table @ weights["move_table"]
    first = (first + weights["move_patterns"][indices(moves["patterns"])].sum(1)).relu()
    logits = (first + (first @ weights["move_hidden"]).relu()) @ weights["move_out"][0]
    return log_odds, logits.log_softmax(0)
