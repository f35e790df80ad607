"""Tokens, stems and the rules that exclude posts."""
