"""Games on training deals as a Minari dataset, for offline learning."""
