"""What a training run stores: its folder, and its weights files."""
