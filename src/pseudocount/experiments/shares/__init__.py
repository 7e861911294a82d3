"""Comparing groups by their shares of many categories: contingency tables and communities."""
