"""Ways in which language models wrap an answer. MOVE stands for the move."""

WRAPPINGS = [
    "MOVE",
    "MOVE.",
    "  MOVE\r\n",
    '"MOVE"',
    "**MOVE**",
    "__MOVE__",
    "`MOVE`",
    "- MOVE",
    "1. MOVE",
    "[MOVE]",
    "[[MOVE]]",
    "(MOVE)",
    "```\nMOVE\n```",
    "```text\nMOVE\n```",
    r"\boxed{MOVE}",
    r"$\boxed{\text{MOVE}}$",
    "I could resign, or go on.\n\\[\n\\boxed{MOVE}\n\\]",
    "<answer>MOVE</answer>",
    "Drawing is one option.\n<answer>\nMOVE\n</answer>\nGood luck!",
    "<move>MOVE</move>",
    '{"move": "MOVE"}',
    '```json\n{\n  "thought": "I could resign",\n  "action": "MOVE"\n}\n```',
    "{'answer': 'MOVE'}",
    "Answer: MOVE",
    "**Final answer:** MOVE",
    "### Move:\nMOVE",
    "I could resign. My move is: MOVE",
    "Action: MOVE\nThat should help.",
    "I could resign, but I prefer [MOVE] here.",
    "I think the best choice is MOVE, because it helps.",
    "Sure! Let's go with MOVE.",
    "MOVE\n\nThis uncovers a card.",
    "K♠ onto 2♥ is not legal.\n\nMOVE",
    "K♠ onto 2♥ is not legal.\nSo I will play MOVE.",
    "<think>K♠ onto 2♥?\nAnswer: resign\n</think>MOVE",
    "K♠ onto 2♥, or \\boxed{resign}?</think>\n\nI pick MOVE for now.",
]


def wrapped(wrapping, move):
    return wrapping.replace("MOVE", move)
