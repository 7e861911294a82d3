"""When did a rate, a count or a mean shift?"""
