// A student's score. The browser keeps each lesson's answers as { step: choice }, under "specviz QUIZ".
// Only a first answer counts, and none that follows the reveal.
const NO_ANSWER = -1; // Kept for a question that was revealed before it was answered.

const answersByQuiz = {};

const storageKey = (lesson) => `specviz ${lesson.quiz}`;

// Some browsers keep nothing for a file. The score then lasts as long as the page.
function withStorage(action) {
  try {
    return action(localStorage);
  } catch {
    return null;
  }
}

function answersTo(lesson) {
  answersByQuiz[lesson.quiz] ??= withStorage((storage) => JSON.parse(storage.getItem(storageKey(lesson)))) ?? {};
  return answersByQuiz[lesson.quiz];
}

function recordAnswer(lesson, step, choice) {
  const answers = answersTo(lesson);
  answers[step] ??= choice ?? NO_ANSWER;
  withStorage((storage) => storage.setItem(storageKey(lesson), JSON.stringify(answers)));
}

function forgetAnswers(lesson) {
  answersByQuiz[lesson.quiz] = {};
  withStorage((storage) => storage.removeItem(storageKey(lesson)));
}

function scoreOf(lessons) {
  const score = { right: 0, answered: 0, questions: 0 };
  for (const lesson of lessons) {
    for (const { step, question } of lesson.slides) {
      // A question has two slides, and is counted at its reveal.
      if (!question?.revealed) continue;
      const given = answersTo(lesson)[step] ?? NO_ANSWER;
      score.questions += 1;
      if (given !== NO_ANSWER) score.answered += 1;
      if (given === question.right) score.right += 1;
    }
  }
  return score;
}
