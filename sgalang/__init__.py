"""sgalang"""
