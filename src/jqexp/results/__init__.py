"""What studies return: plain records that know nothing of computing or drawing."""
