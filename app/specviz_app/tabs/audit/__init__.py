"""The Audit tab: is a rule lossless?"""
