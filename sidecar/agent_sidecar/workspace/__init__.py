"""The user's files: capturing them, comparing them and putting them back."""
