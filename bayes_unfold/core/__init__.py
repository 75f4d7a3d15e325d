"""The numerical core. It takes arrays, with leading batch axes where toys need them, and knows no labels."""
