"""Puts right a model that Arm NN gets wrong: rewrites some operators, and keeps others off the delegate."""
