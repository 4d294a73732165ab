"""The ways to run a model on a backend, a module each, named as in targets/front_end.py.

A front end's module has the two functions of `session.FrontEnd`.
"""
