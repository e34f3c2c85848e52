"""The compiled network of the judge and of `fast-ppo`. It reads the rules from each position that it gets."""
