"""From the text of rule documents to rules, with every fault and its line."""
