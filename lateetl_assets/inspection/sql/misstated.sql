SELECT term || ', stated as ' || CAST(stated AS VARCHAR) || ' and found to be ' || CAST(found AS VARCHAR) AS subject
FROM $compared AS figure
WHERE stated <> found
