"""Wei, Tu and Li: Learning for Tail Label Data: A Label-Specific Feature Approach. IJCAI 2019."""
