"""Verdicts, studies, backtests and the audit."""
