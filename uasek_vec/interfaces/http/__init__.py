"""`memory serve`, and the client that the commands reach it with."""
