"""The judge: does a newer note make an older one wrong?"""
