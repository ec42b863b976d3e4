rule calibrate:
    input:
        HISTORY,
        alti=lambda wildcards: jobs.calibration_scores(wildcards.model, "alti"),
        labse=lambda wildcards: jobs.calibration_scores(wildcards.model, "labse"),
    output:
        paths.THRESHOLDS,
    log:
        "logs/calibrate/{model}.log",
    conda:
        CORE
    params:
        settings=settings(jobs.calibrating),
        identity=planned(identities.thresholds),
    shell:
        "job calibrate {log} --settings {params.settings:q} --alti {input.alti} --labse {input.labse}"
        " --output {output}"


rule detect:
    input:
        unpack(planned(jobs.study_scores)),
        translations=planned(jobs.study_translations),
        thresholds=planned(jobs.study_thresholds),
    output:
        sentences=paths.SENTENCES,
        used=table("thresholds"),
    log:
        "logs/detect/{study}.log",
    conda:
        CORE
    params:
        settings=settings(jobs.detection),
        identity=planned(identities.sentences),
    shell:
        "job detect {log} --settings {params.settings:q} --translations {input.translations}"
        " --bleu {input.bleu} --chrf {input.chrf} --tng {input.tng} --labse {input.labse} --alti {input.alti}"
        " --thresholds {input.thresholds} --sentences {output.sentences} --used {output.used}"
