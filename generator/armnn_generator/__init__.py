"""The workstation side: builds models and makes their goldens."""
