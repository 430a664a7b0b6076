"""The ranking, and the gate that says what is worth offering unasked."""
