"""Experiments that apply to any study. Each is one module; `contract.py` says what it holds."""
