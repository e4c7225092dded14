"""What the parity tests' second process runs. Unlike `torch_references`, it imports without transformers."""


def call(name, *arguments):
    import torch_references

    return getattr(torch_references, name)(*arguments)
