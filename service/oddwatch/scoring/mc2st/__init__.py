"""MC2ST (Liu, Li and Póczos, BMVC 2018): if classifiers can tell two sets of frames apart, something changed."""
