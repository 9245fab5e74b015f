"""Do the properties notice a broken spec?"""
