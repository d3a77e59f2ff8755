"""The fuzzy SVM, whose support vectors are IF-THEN rules (Hajiloo et al., 2013).

Hajiloo, Rabiee and Anooshahpour, "Fuzzy support vector machine: an efficient rule-based
classification technique for microarrays". The modules follow its section "Supervised learning":

1. ``rule_base``: the rules (equation 2), rule 0 (4), defuzzification (5) and the decision (6, 9).
2. ``kernel``: reference functions (7), their product kernel (8) and the Mercer condition.
3. ``dual``: the dual problem, maximise W(alpha), which gives the coefficients and the bias.
4. ``support_vectors``: rule extraction (Figure 1), one rule per support vector.

``classifier`` has the estimator, which runs these steps for ``rules_per_class=None``. Two modules
are not in the paper: ``compact_rules`` (the default, one rule per class or subtype) and
``serialization``. The paper's gene selection, SNR and SVM-RFE, is in the built-in filter plugins.
"""
