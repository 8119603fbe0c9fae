"""The rules in other formats. A format that cannot express a model exactly refuses it with an InputError."""
