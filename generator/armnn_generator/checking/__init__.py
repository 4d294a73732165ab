"""Answers for one model, without a store: is it right on a target, and with which options is it fastest?"""
