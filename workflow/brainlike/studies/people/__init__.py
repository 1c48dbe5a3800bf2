"""The `people` target: every model on every benchmark of human reading, as a leaderboard."""
