# Writes the cases and lmerTest's answers for test_mixed_models.py. Run it in this folder:
#   Rscript pin.R
suppressMessages(library(lmerTest))
set.seed(1)

simulate <- function(case, people, intercept_sd, slope_sd, keep = 1, zscore = FALSE) {
  d <- expand.grid(trial = 1:10, second = 0:1, participant = 1:people)
  slope <- rnorm(people, 0.5, slope_sd)[d$participant]
  d$amplitude <- rnorm(people, 0, intercept_sd)[d$participant] + slope * d$second + rnorm(nrow(d))
  d <- d[runif(nrow(d)) < keep, ]
  if (zscore) d$amplitude <- ave(d$amplitude, d$participant, FUN = function(x) scale(x)[, 1])
  data.frame(case, d[c("participant", "second")], amplitude = round(d$amplitude, 3))
}
cases <- rbind(
  simulate("balanced", 8, 1, 1),
  simulate("unbalanced", 12, 1, 0.8, keep = 0.7),
  simulate("no_slopes", 8, 1, 0, keep = 0.9),
  simulate("z_scored", 8, 1, 0.8, keep = 0.9, zscore = TRUE)
)

answer <- function(d, formula = amplitude ~ second + (second | participant)) {
  # lme4's default optimiser can stop at a poorer optimum on singular fits.
  control <- lmerControl(optimizer = "nlminbwrap")
  fit <- suppressMessages(lmer(formula, d, control = control))
  found <- signif(coef(summary(fit))["second", ], 8)
  data.frame(case = d$case[1], difference = found[1], t = found[4], df = found[3], p = found[5],
             singular = isSingular(fit, tol = 1e-3), lmerTest = format(packageVersion("lmerTest")))
}
save <- function(table, name) write.table(table, name, sep = "\t", quote = FALSE, row.names = FALSE)
save(cases, "cases.tsv")
save(do.call(rbind, lapply(split(cases, cases$case), answer)), "answers.tsv")


# Items are random too. They lie within conditions, or each is shown in both.
crossed <- function(case, people, items, item_sd, slope_sd, keep, both = FALSE, between = FALSE) {
  d <- expand.grid(item = 1:items, second = 0:1, participant = 1:people)
  if (between) d <- d[d$second == d$participant %% 2, ]
  if (!both) d$item <- d$item + items * d$second
  slope <- rnorm(people, 0.5, slope_sd)[d$participant]
  d$amplitude <- rnorm(people)[d$participant] + slope * d$second + rnorm(nrow(d)) +
    rnorm(2 * items, 0, item_sd)[d$item]
  if (both) d$amplitude <- d$amplitude + rnorm(items, 0, item_sd)[d$item] * d$second
  d <- d[runif(nrow(d)) < keep, ]
  data.frame(case, d[c("participant", "item", "second")], amplitude = round(d$amplitude, 3))
}
cases <- rbind(
  crossed("nested", 8, 10, 0.8, 0.8, 1),
  crossed("nested_unbalanced", 10, 8, 0.6, 1, 0.75),
  crossed("items_in_both", 8, 12, 0.9, 0.9, 0.9, both = TRUE),
  crossed("between_participants", 12, 8, 0.8, 0, 0.9, between = TRUE)
)
formulas <- list(
  items_in_both = amplitude ~ second + (second | participant) + (second | item),
  between_participants = amplitude ~ second + (1 | participant) + (1 | item)
)
crossed_answer <- function(d) {
  special <- formulas[[d$case[1]]]
  answer(d, if (is.null(special)) amplitude ~ second + (second | participant) + (1 | item) else special)
}

# The conditions have 20 and 5 items, and an item variance each.
d <- expand.grid(item = 1:25, participant = 1:6)
d$second <- as.integer(d$item > 20)
d$first <- 1 - d$second
d$amplitude <- round(rnorm(6)[d$participant] + rnorm(6, 0.5, 1)[d$participant] * d$second +
  rnorm(25, 0, rep(c(0.6, 1.8), c(20, 5)))[d$item] + rnorm(nrow(d)), 3)
d$case <- "unequal_variances"
save(rbind(cases, d[names(cases)]), "crossed_cases.tsv")
save(rbind(
  do.call(rbind, lapply(split(cases, cases$case), crossed_answer)),
  answer(d, amplitude ~ second + (second | participant) + (0 + first | item) + (0 + second | item))
), "crossed_answers.tsv")
