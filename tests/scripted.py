"""Stand-ins for a language model, which read nothing but their prompts."""


def offers_in(prompt):
    return prompt.partition("Moves on offer:\n")[2].splitlines()


def first_offer(messages):
    return offers_in(messages[-1]["content"])[0]


def stumbling(messages):
    """Gives every kind of answer by turns, as a function of the prompt alone."""
    prompt = messages[-1]["content"]
    offers = offers_in(prompt)
    if "Nothing moved" in prompt:
        return f"<think>Not {offers[-1]}.</think>\\boxed{{{offers[0]}}}"
    faults = [None, "Hmm.", "\n".join(offers), "K♠ to pile 9", "draw"]
    return (faults + offers[:1] * 10)[sum(prompt[prompt.index("Foundations:") :].encode()) % 15]
