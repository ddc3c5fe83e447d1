"""The methods as scikit-learn estimators.

Importing scikit-learn takes longer than most jobs of the workflow compute, so the methods do not
import it. Each public class is a method with scikit-learn's base class and input checks mixed in.
"""
