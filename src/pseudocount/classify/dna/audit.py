"""x"""


def reference_judge(model):
    pass
