"""Small exports in each vendor's layout. All hold the samples a and b and the genes IL6 and B2M."""


def convert_to_tabs(text):
    return text.replace(",", "\t")


RCC = """<Header>
FileVersion,1.7
</Header>

<Sample_Attributes>
ID,{sample}
</Sample_Attributes>

<Code_Summary>
CodeClass,Name,Accession,Count
Positive,POS_A(128),ERCC_00117.1,9000
Endogenous,IL6,NM_000600.1,{value}
Housekeeping,B2M,NM_004048.2,500
</Code_Summary>

<Messages>
</Messages>
"""
FEATURE_EXTRACTION = convert_to_tabs("""TYPE,text,integer
FEPARAMS,Protocol_Name,Scan_NumChannels
DATA,GE1,1
*
TYPE,integer,integer,text,text,float,float
FEATURES,FeatureNum,ControlType,ProbeName,Description,gProcessedSignal,gMedianSignal
DATA,1,1,DarkCorner,,9000,1
DATA,2,0,IL6,"5 prime,{value},2
DATA,3,0,B2M,,500,3
""")
GENE_VIEW = convert_to_tabs("""text,integer,float,float,boolean
SystematicName,ControlType,gTotalGeneSignal,gTotalGeneError,gIsGeneDetected
DarkCorner,1,0.1,1,0
IL6,0,{value},1,1
B2M,0,500,1,1
""")
PER_SAMPLE = {"rcc": RCC, "feature_extraction": FEATURE_EXTRACTION, "gene_view": GENE_VIEW}

NSOLVER = """Probe Name,Accession #,Class Name,% Samples above Threshold,Avg Count,%CV,a,b,,
,,,,,,first,second,,
IL6,NM_1,Endogenous,100,1500,3,1000,2000,,
B2M,NM_2,Housekeeping,100,3500,3,3000,4000,,
NEG_A,ERCC_1,Negative,0,2,3,1,3,,
"""
COLLECTOR = """,,,,,,
File Attributes,,,,,,
File name,,,a,b,,
Sample ID ,,,x1,x2,,
Owner ,,,,,,
Lane Attributes,,,,,,
Binding Density,,,0.21,0.22,,
Reporter Counts,,,,,,
Code Class,Name,Accession,14197,13019,,
Positive,POS_A(128),ERCC_1,9917,8808,,
Endogenous,IL6,NM_1,1000,2000,,
Housekeeping,B2M,NM_2,3000,4000,,
"""
MAXQUANT = convert_to_tabs("""\
Protein IDs,Peptides a,Intensity,Intensity a,Intensity b,LFQ intensity a,LFQ intensity b,\
iBAQ peptides,Only identified by site,Reverse,Potential contaminant
IL6,1,3,1,2,1000,2000,4,,,
B2M,1,3,1,2,3000,4000,4,,,
P3,1,3,1,2,1,1,4,+,,
REV__P4,1,3,1,2,1,1,4,,+,
P5,1,3,1,2,1,1,4,,,+
""")
ADAT = convert_to_tabs("""!Checksum,0
^HEADER
!Version,1.2
^TABLE_BEGIN
,,,,SeqId,IL6,2171-12,B2M
,,,,Target,"a,b,c
,,,,Type,Protein,Hybridization Control Elution,Protein
PlateId,SampleId,SampleType,Arm,,,,
P1,a,Sample,x,,1000,9,3000
P1,170261,Calibrator,,,1,9,1
P1,170261,Calibrator,,,1,9,1
P1,0,Buffer,,,1,9,1
P1,b,Sample,y,,2000,9,4000
""")
INTENSITIES = {"nsolver": NSOLVER, "collector": COLLECTOR, "maxquant": MAXQUANT, "adat": ADAT}

# In the remaining examples IL6 is 30.5 in a and undetected in b, and B2M is 20 and 21.
OLINK_WIDE = """Project,Olink NPX Signature 1.7,,,,,
NPX data,,,,,,
Panel,Olink Inflammation,Olink Inflammation,,,,
Assay,IL6,B2M,Inc Ctrl 1,Plate ID,QC Warning,QC Deviation from median
Uniprot ID,P05231,P61769,,,,Inc Ctrl
OlinkID,OID00482,OID00483,,,,
,,,,,,
a,30.5,20,1.5,p1,Pass,0.01
b,No Data,21,1.5,p1,Pass,0.02
,,,,,,
LOD,1.1,1.2,,,,
Missing Data freq.,0%,50%,,,,
Normalization,Intensity,Intensity,,,,
"""
OLINK_LONG = """SampleID,SampleType,OlinkID,Assay,AssayType,Count,NPX
a,SAMPLE,OID1,IL6,assay,5,30.5
a,SAMPLE,OID2,B2M,assay,5,20
a,SAMPLE,OID3,Extension control 1,ext_ctrl,5,0
c,PLATE_CONTROL,OID1,IL6,assay,5,3
b,SAMPLE,OID1,IL6,assay,5,NA
b,SAMPLE,OID2,B2M,assay,5,21
"""
OLINK = {"olink_wide": OLINK_WIDE, "olink_long": OLINK_LONG}

_WELLS = """Well,Well Position,Omit,Sample Name,Target Name,Task,CT,Ct Mean
1,A1,false,a,IL6,UNKNOWN,30.000,1
2,A2,false,a,IL6,UNKNOWN,31.000,1
3,A3,true,a,IL6,UNKNOWN,12.000,1
4,A4,false,a,B2M,UNKNOWN,20.000,1
5,A5,false,b,IL6,UNKNOWN,Undetermined,
6,A6,false,b,B2M,UNKNOWN,21.000,1
7,A7,false,water,B2M,NTC,38.000,1
8,A8,false,800,B2M,STANDARD,15.000,1
9,A9,false
"""
QUANTSTUDIO = (
    "* Block Type = 96-Well Block (0.2mL)\n"
    + "* Stage/ Cycle where Analysis is performed = Stage 2, Step 2\n" * 30
    + convert_to_tabs(
        "[Sample Setup]\nWell,Sample Name,Target Name\n1,a,IL6\n"
        "[Amplification Data]\nWell,Cycle,Target Name,Rn\n"
        + "1,1,IL6,0.5\n"
        * 120
        + f"[Results]\n{_WELLS}\nAnalysis Type = Singleplex\nEndogenous Control = B2M\n"
        "[Melt Curve Raw Data]\nWell,Reading,Temperature,Target Name,Rn\n1,2,3,4,5\n"
    )
)
QUANTSTUDIO_CSV = f"Block Type,96-Well\nChemistry,TAQMAN\n,,\n{_WELLS},,\nEndogenous Control,B2M\n"
DESIGN_AND_ANALYSIS = (
    "# File Name: C:\\run, 1.eds\n# Endogenous Control: B2M\n# Block Type: 384\n"
    + "".join(f'"{line}"\n'.replace(",", '","') for line in _WELLS.splitlines())
    .replace("Sample Name", "Sample")
    .replace("Target Name", "Target")
    .replace("CT", "Cq")
)
SDS = convert_to_tabs("""SDS 2.3 RQ Results,1.2
Filename,run.sdm
Operator,
#  ,Plate,Pos,Flag,Sample,Detector,Task,Ct,Delta Ct,Omit,HMD,FOS
1,P,A1,Passed,a,IL6,Target,30.5,,FALSE,,
2,P,A2,Passed,a,B2M,Endogenous Control,20,,FALSE
3,P,A3,Flagged,b,IL6,Target,Undetermined,,FALSE
Slope,-3.3,cycles/log decade
#  ,Plate,Pos,Flag,Sample,Detector,Task,Ct,Delta Ct,Omit,HMD,FOS
4,P,A4,Passed,b,B2M,Endogenous Control,21,,FALSE
Summary
#,Plate,Sample,Detector,Task,Avg Ct,RQ
1,P,a,IL6,Target,30.5,1
""").replace("\n", "\r")
BIOMARK = """Chip Run Filename,R:\\ChipRun.bml
Export Type,Table Results

Experiment Information,Experiment Information,Experiment Information,,,FAM-MGB,FAM-MGB
Chamber,Sample,Sample,FAM-MGB,FAM-MGB,Ct,Ct
ID,Name,Type,Name,Type,Value,Call
S01-A01,a,Unknown,IL6,Test,30.5,Pass
S01-A02,a,Unknown,B2M,Reference,20,Pass
S01-A03,a,Unknown,B2M,Reference,3.5,Fail
S02-A01,b,Unknown,IL6,Test,999,Fail
S02-A02,b,Unknown,B2M,Reference,21,Pass
S03-A01,water,NTC,IL6,Test,999,Fail
"""
CFX = """;Well;Fluor;Target;Content;Sample;Cq;Cq Mean;Set Point
;A01;SYBR;IL6;Unkn-01;a;30,500;30,5;60
;A02;SYBR;B2M;Unkn-02;a;20,000;20;60
;A03;SYBR;IL6;Unkn-03;b;NaN;0;60
;A04;SYBR;B2M;Unkn-04;b;21,000;21;60
;A05;SYBR;B2M;Std-01;s;11,000;11;60
;A06;SYBR;B2M;Neg Ctrl;n;35,000;35;60
"""
LIGHTCYCLER_96 = convert_to_tabs("""Color,Position,Sample Name,Gene Name,Cq,Excluded,Sample Type
,A1,a,IL6,30.5,Unchecked,Unknown
,A2,a,IL6,10.5,Checked,Unknown
,A3,a,B2M,20,Unchecked,Unknown
,A4,b,IL6,-,Unchecked,Unknown
,A5,b,B2M,21,Unchecked,Unknown
,A6,n,B2M,35,Unchecked,Negative control
""")
OPENARRAY = """Assay.Assay Name,Assay.Assay Type,ThroughHole.Ct,ThroughHole.Outlier,\
ThroughHole.Address,SampleInfo.SampleID
IL6,TARG,30.5,FALSE,A10a2,a
IL6,TARG,12.5,TRUE,A10a3,a
B2M,ENDO,20,FALSE,A10a4,a
IL6,TARG,40,FALSE,A10a2,b
B2M,ENDO,21,FALSE,A10a4,b
"""
QPCR_WITH_REFERENCE = {
    "quantstudio": QUANTSTUDIO,
    "quantstudio_csv": QUANTSTUDIO_CSV,
    "step_one": QUANTSTUDIO_CSV.replace("CT", "C\N{CYRILLIC SMALL LETTER TE}"),
    "step_one_misencoded": QUANTSTUDIO_CSV.replace("CT", "C?"),
    "design_and_analysis": DESIGN_AND_ANALYSIS,
    "sds": SDS,
    "biomark": BIOMARK,
    "openarray": OPENARRAY,
}
QPCR = QPCR_WITH_REFERENCE | {"cfx": CFX, "lightcycler_96": LIGHTCYCLER_96}
LIGHTCYCLER_480 = convert_to_tabs("""Experiment: run 1  Selected Filter: SYBR Green (483-533)
Include,Color,Pos,Name,Cp,Concentration,Standard,Status
True,255,A1,a,{value},,0,
False,255,A2,a,11.5,,0
True,255,A3,b,21,,0
True,255,A4,no template control,35.5,,0
""")
ALL = (
    {name: text.format(sample="a", value=7) for name, text in PER_SAMPLE.items()}
    | INTENSITIES
    | OLINK
    | QPCR
)
