"""What the project runs on itself. None of it is in the wheel."""
