"""The trees that FastXML and PfastreXML share."""
