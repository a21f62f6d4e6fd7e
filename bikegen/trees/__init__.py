"""Source trees: what decides one, its files and its manifest, and putting it in place."""
