package text

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var languageSamples = map[string]string{
	"en": "The council approved a new bridge over the canal on Tuesday, after residents said that the old one was no longer safe.",
	"es": "El ayuntamiento aprobó el martes la construcción de un nuevo puente sobre el canal, después de que los vecinos dijeran que el antiguo ya no era seguro para los niños del barrio.",
	"fr": "Le conseil municipal a approuvé mardi la construction d'un nouveau pont sur le canal, après que les habitants ont déclaré que l'ancien n'était plus sûr pour les enfants.",
	"de": "Der Stadtrat hat am Dienstag den Bau einer neuen Brücke über den Kanal beschlossen, nachdem die Anwohner erklärt hatten, dass die alte nicht mehr sicher sei und sich auch nicht reparieren lasse.",
	"nl": "De gemeenteraad heeft dinsdag ingestemd met de bouw van een nieuwe brug over het kanaal, nadat bewoners hadden gezegd dat de oude niet meer veilig was voor de kinderen.",
	"ru": "Во вторник городской совет одобрил строительство нового моста через канал, после того как жители заявили, что старый мост больше не является безопасным.",
	"zh": "市议会周二批准在运河上修建一座新桥，此前居民表示旧桥已经不再安全。",
	"ar": "وافق مجلس المدينة يوم الثلاثاء على بناء جسر جديد فوق القناة، بعد أن قال السكان إن الجسر القديم لم يعد آمنا على الأطفال في الحي.",
}

func TestLanguage(t *testing.T) {
	for want, sample := range languageSamples {
		assert.Equal(t, want, Language(Normalize(sample).Text))
		assert.Equal(t, want, Language(Normalize(strings.Repeat(sample+" ", 40)).Text))
	}
}

func TestLanguageIsNotMisled(t *testing.T) {
	results := strings.Repeat("Jeroen van Dijk (NED) beat Xavier Gutiérrez (ESP) 6-4 6-2; Jürgen Köhler (GER) beat Paolo Bianchi (ITA) 7-5 6-3. ", 12)
	assert.Contains(t, []string{"en", ""}, Language(Normalize(results).Text))
	assert.Equal(t, "en", Language(Normalize(languageSamples["es"]+" "+sampleArticle(1, 400)).Text), "a foreign opening")
	assert.Equal(t, "en", Language(Normalize(strings.ToUpper(sampleArticle(1, 100))).Text), "capitals")
	assert.Equal(t, "en", Language(Normalize(cyrillic.Replace(sampleArticle(1, 100))).Text), "disguise")
	assert.Equal(t, "zh", Language(Normalize(strings.Repeat(languageSamples["zh"], 8)+"the one that they said").Text), "a quotation")
	for _, unknowable := range []string{"", "12 345 - 6", "OK then", strings.Repeat("x", 1<<20)} {
		assert.Empty(t, Language(unknowable))
	}
}

func TestForeignPaddingDoesNotHideEnglish(t *testing.T) {
	english := strings.Fields(sampleArticle(3, 400))
	for _, language := range []string{"es", "de", "ru", "ar"} {
		foreign := strings.Fields(strings.Repeat(languageSamples[language]+" ", 30))[:len(english)]
		var alternating, onTheSamples []string
		for i := range english {
			alternating = append(alternating, english[i], foreign[i])
		}
		for i := range 3 {
			onTheSamples = slices.Concat(onTheSamples, foreign[:60], english[i*130:][:130])
		}
		for name, words := range map[string][]string{
			"half":           slices.Concat(foreign, english),
			"alternating":    alternating,
			"on the samples": slices.Concat(onTheSamples, foreign[:60]),
		} {
			assert.Equal(t, "en", Language(Normalize(strings.Join(words, " ")).Text), "%s, %s", language, name)
		}
		assert.Equal(t, language, Language(Normalize(strings.Join(slices.Concat(foreign[:100], english[:50], foreign), " ")).Text), "a quotation")
	}
}

func BenchmarkLanguage(b *testing.B) {
	for _, language := range []string{"en", "es", "ru"} {
		normalized := Normalize(strings.Repeat(languageSamples[language]+" ", 25)).Text
		b.Run(language, func(b *testing.B) {
			for b.Loop() {
				Language(normalized)
			}
		})
	}
}
