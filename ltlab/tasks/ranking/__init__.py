"""The ranking task: which N items do we show this user?"""
