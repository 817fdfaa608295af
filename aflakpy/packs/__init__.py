"""Declares nodes, finds them in packs and plug-ins, and hashes their code."""
