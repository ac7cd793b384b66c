"""What the fuzz tests run in processes of their own."""
