"""The rating task: what would this user give this item?"""
