# Writes the cases and lmerTest's answers for test_regression.py. Run it in this directory:
#   Rscript pin_regression.R
suppressMessages(library(lmerTest))
set.seed(1)

# 120 stimuli: 30 sentences of 4 words, crossed with 15 targets. One column per participant.
stimuli <- data.frame(item = 1:120, sentence = rep(1:30, each = 4), target = sample(rep(1:15, 8)))
stimuli$x1 <- round(rnorm(30, 0, 0.7)[stimuli$sentence] + rnorm(120), 2)
stimuli$x2 <- round(0.4 * stimuli$x1 + rnorm(120), 2)
trials <- merge(stimuli, data.frame(participant = 1:12))
trials$y <- with(trials, round(
  rnorm(12, 0.4, 0.3)[participant] * x1 + rnorm(12, -0.25, 0.2)[participant] * x2 +
    rnorm(30, 0, 0.7)[sentence] + rnorm(15, 0, 0.4)[target] + rnorm(120, 0, 0.5)[item] +
    rnorm(nrow(trials)), 2
))
responses <- matrix(trials$y, 120, dimnames = list(NULL, paste0("y", 1:12)))
write.table(cbind(stimuli, responses), "regression_cases.tsv", sep = "\t", quote = FALSE, row.names = FALSE)

standardize <- function(x) (x - mean(x)) / sqrt(mean((x - mean(x))^2))
answer <- function(case, formula, d) {
  d$y <- standardize(d$y)
  d$x1 <- (d$x1 - mean(stimuli$x1)) / sqrt(mean((stimuli$x1 - mean(stimuli$x1))^2))
  d$x2 <- (d$x2 - mean(stimuli$x2)) / sqrt(mean((stimuli$x2 - mean(stimuli$x2))^2))
  fit <- signif(coef(summary(suppressMessages(lmer(formula, d))))[c("x1", "x2"), ], 6)
  data.frame(case, term = c("x1", "x2"), coefficient = fit[, 1], standard_error = fit[, 2], df = fit[, 3], p = fit[, 5])
}
means <- cbind(stimuli, y = rowMeans(responses))
full <- y ~ x1 + x2 + (x1 + x2 || participant) + (1 | item) + (1 | sentence) + (1 | target)
write.table(rbind(
  answer("nested_means", y ~ x1 + x2 + (1 | sentence), means),
  answer("crossed_means", y ~ x1 + x2 + (1 | sentence) + (1 | target), means),
  answer("trials", full, trials),
  answer("missing_trials", full, trials[(trials$item * trials$participant + trials$item) %% 7 != 3, ])
), "regression_answers.tsv", sep = "\t", quote = FALSE, row.names = FALSE)
