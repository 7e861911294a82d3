"""Comparing groups by their shares of many categories: contingency tables and communities.

`metrics.communities` reads categories by unit. `scores` puts each unit on a log-like scale, `lifts`
tests every category at once, and `compare` gathers the answer.
"""
