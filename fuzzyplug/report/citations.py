"""The references of the methods section, and their in-text citations."""

import re

import attrs

BENJAMINI = "Benjamini Y, Hochberg Y (1995). J R Stat Soc Series B 57:289-300."
BONILLA = "Bonilla Huerta E, Duval B, Hao JK (2008). Genomics Proteomics Bioinformatics 6:61-73."
CLOPPER = "Clopper CJ, Pearson ES (1934). Biometrika 26:404-413."
COX = "Cox DR (1972). J R Stat Soc Series B 34:187-220."
EFRON = "Efron B (1977). J Am Stat Assoc 72:557-565."
GRAF = "Graf E, Schmoor C, Sauerbrei W, Schumacher M (1999). Stat Med 18:2529-2545."
GRAMBSCH = "Grambsch PM, Therneau TM (1994). Biometrika 81:515-526."
HARRELL = "Harrell FE, Califf RM, Pryor DB, Lee KL, Rosati RA (1982). JAMA 247:2543-2546."
KAPLAN = "Kaplan EL, Meier P (1958). J Am Stat Assoc 53:457-481."
NOGUEIRA = "Nogueira S, Sechidis K, Brown G (2018). J Mach Learn Res 18(174):1-54."
SCHEMPER = "Schemper M, Smith TL (1996). Control Clin Trials 17:343-346."
TROYANSKAYA = "Troyanskaya O et al. (2001). Bioinformatics 17:520-525."
TSAMARDINOS = "Tsamardinos I, Greasidou E, Borboudakis G (2018). Machine Learning 107:1895-1922."
UNO = "Uno H, Cai T, Tian L, Wei LJ (2007). J Am Stat Assoc 102:527-537."
VICKERS = "Vickers AJ, Elkin EB (2006). Med Decis Making 26:565-574."
VOVK = "Vovk V (2015). Ann Math Artif Intell 74:9-28."

AUTHORS_AND_YEAR = re.compile(r"([^()]{1,300}?)\s*\((\d{4}[a-z]?)\)")
INITIALS = re.compile(r"(^|\s+)([A-Z][.-]*\s?){1,3}$")


@attrs.define
class Bibliography:
    """Collects references as they are cited."""

    cited: set[str] = attrs.field(factory=set)

    def cite(self, *references: str | None) -> str:
        """Record ``references``; return `` (Golub et al., 1999)``, or no text if all are None."""
        unique = list(dict.fromkeys(filter(None, references)))
        self.cited.update(unique)
        return f" ({'; '.join(map(format_citation, unique))})" if unique else ""


def format_citation(reference: str) -> str:
    """Return ``Golub et al., 1999``, or the full reference if it lacks leading authors and year."""
    if not (match := AUTHORS_AND_YEAR.match(reference)):
        return reference.rstrip(".")
    byline, et_al, _ = match[1].partition(" et al")
    authors = (INITIALS.sub("", name.strip()) for name in re.split(r",|;|&| and ", byline))
    surnames = [name for name in authors if name] or [byline]
    names = f"{surnames[0]} et al." if et_al or len(surnames) > 2 else " and ".join(surnames)
    return f"{names}, {match[2]}"
