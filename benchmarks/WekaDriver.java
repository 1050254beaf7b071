import java.io.*;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.*;
import weka.classifiers.Classifier;
import weka.classifiers.lazy.IBk;
import weka.classifiers.lazy.LWL;
import weka.core.*;
import weka.core.neighboursearch.NearestNeighbourSearch;

/**
 * Fits one Weka classifier to each group on standard input, and answers the group's queries.
 *
 * <p>Arguments: "apart" or "in-turn", the seconds to spend on repeats, the class and its options.
 * All data are big-endian doubles. In: the number of groups and of columns, then for each group its
 * numbers of rows and of queries, and both matrices, with the rating last. Out: the predictions,
 * then this thread's CPU seconds in the quickest repeat.
 */
public class WekaDriver {
    public static void main(String[] arguments) throws Exception {
        boolean apart = arguments[0].equals("apart");
        double budget = Double.parseDouble(arguments[1]);
        DataInputStream in = new DataInputStream(new BufferedInputStream(System.in));
        int groups = (int) in.readDouble(), columns = (int) in.readDouble();
        Instances[] training = new Instances[groups], queries = new Instances[groups];
        int asked = 0;
        for (int group = 0; group < groups; group++) {
            int rows = (int) in.readDouble(), count = (int) in.readDouble();
            training[group] = read(in, rows, columns);
            queries[group] = read(in, count, columns);
            asked += count;
        }

        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        double[] predictions = new double[asked];
        double quickest = Double.MAX_VALUE, spent = 0;
        do {
            Classifier[] models = new Classifier[groups];
            for (int group = 0; group < groups; group++) {
                String[] options = Arrays.copyOfRange(arguments, 3, arguments.length);
                models[group] = (Classifier) Class.forName(arguments[2]).getConstructor().newInstance();
                if (options.length > 0) models[group].setOptions(options);
            }
            long started = clock.getCurrentThreadCpuTime();
            for (int group = 0, next = 0; group < groups; group++) {
                next = answer(models[group], training[group], queries[group], apart, predictions, next);
                models[group] = null;
            }
            double seconds = (clock.getCurrentThreadCpuTime() - started) / 1e9;
            quickest = Math.min(quickest, seconds);
            spent += seconds;
        } while (spent < budget);

        try (DataOutputStream out = new DataOutputStream(new BufferedOutputStream(System.out))) {
            for (double prediction : predictions) out.writeDouble(prediction);
            out.writeDouble(quickest);
        }
    }

    /** A query widens the lazy learners' ranges for all later ones. `apart` undoes that each time. */
    static int answer(
            Classifier model, Instances rows, Instances queries, boolean apart, double[] into, int next)
            throws Exception {
        model.buildClassifier(rows);
        double[][] ranges = apart ? rangesOf(model) : new double[0][];
        double[][] trained = Arrays.stream(ranges).map(double[]::clone).toArray(double[][]::new);
        for (int query = 0; query < queries.numInstances(); query++) {
            into[next++] = model.classifyInstance(queries.instance(query));
            for (int column = 0; column < ranges.length; column++)
                System.arraycopy(trained[column], 0, ranges[column], 0, trained[column].length);
        }
        return next;
    }

    static double[][] rangesOf(Classifier model) throws Exception {
        NearestNeighbourSearch search;
        if (model instanceof IBk) search = ((IBk) model).getNearestNeighbourSearchAlgorithm();
        else if (model instanceof LWL) search = ((LWL) model).getNearestNeighbourSearchAlgorithm();
        else return new double[0][];
        return ((NormalizableDistance) search.getDistanceFunction()).getRanges();
    }

    static Instances read(DataInputStream in, int rows, int columns) throws IOException {
        FastVector attributes = new FastVector();
        for (int column = 0; column < columns; column++) attributes.addElement(new Attribute("v" + column));
        Instances table = new Instances("group", attributes, rows);
        table.setClassIndex(columns - 1);
        for (int row = 0; row < rows; row++) {
            double[] values = new double[columns];
            for (int column = 0; column < columns; column++) values[column] = in.readDouble();
            table.add(new Instance(1, values));
        }
        return table;
    }
}
