"""What goes into a reflection, and how it reads."""
