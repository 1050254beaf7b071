"""Side tables, which describe users and items. Start at `joining.py`."""
