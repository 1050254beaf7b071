"""What the commands do, as Python. Heavy libraries load only when a call needs them."""
