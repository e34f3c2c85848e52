"""What a player knows, as planes, cards or text."""
